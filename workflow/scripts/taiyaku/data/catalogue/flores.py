"""FLORES-200 for any of its languages, from its publisher's archive."""

import langcodes

from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.sets import PairSet, catalogue

FLORES_PARTS = {"flores200": "devtest", "flores200/dev": "dev"}
ARCHIVE = "flores200/flores200_dataset.tar.gz"

_LISTED = """
ace_Arab ace_Latn acm_Arab acq_Arab aeb_Arab afr_Latn ajp_Arab aka_Latn als_Latn amh_Ethi apc_Arab arb_Arab
arb_Latn ars_Arab ary_Arab arz_Arab asm_Beng ast_Latn awa_Deva ayr_Latn azb_Arab azj_Latn bak_Cyrl bam_Latn
ban_Latn bel_Cyrl bem_Latn ben_Beng bho_Deva bjn_Arab bjn_Latn bod_Tibt bos_Latn bug_Latn bul_Cyrl cat_Latn
ceb_Latn ces_Latn cjk_Latn ckb_Arab crh_Latn cym_Latn dan_Latn deu_Latn dik_Latn dyu_Latn dzo_Tibt ell_Grek
eng_Latn epo_Latn est_Latn eus_Latn ewe_Latn fao_Latn fij_Latn fin_Latn fon_Latn fra_Latn fur_Latn fuv_Latn
gaz_Latn gla_Latn gle_Latn glg_Latn grn_Latn guj_Gujr hat_Latn hau_Latn heb_Hebr hin_Deva hne_Deva hrv_Latn
hun_Latn hye_Armn ibo_Latn ilo_Latn ind_Latn isl_Latn ita_Latn jav_Latn jpn_Jpan kab_Latn kac_Latn kam_Latn
kan_Knda kas_Arab kas_Deva kat_Geor kaz_Cyrl kbp_Latn kea_Latn khk_Cyrl khm_Khmr kik_Latn kin_Latn kir_Cyrl
kmb_Latn kmr_Latn knc_Arab knc_Latn kon_Latn kor_Hang lao_Laoo lij_Latn lim_Latn lin_Latn lit_Latn lmo_Latn
ltg_Latn ltz_Latn lua_Latn lug_Latn luo_Latn lus_Latn lvs_Latn mag_Deva mai_Deva mal_Mlym mar_Deva min_Arab
min_Latn mkd_Cyrl mlt_Latn mni_Beng mos_Latn mri_Latn mya_Mymr nld_Latn nno_Latn nob_Latn npi_Deva nso_Latn
nus_Latn nya_Latn oci_Latn ory_Orya pag_Latn pan_Guru pap_Latn pbt_Arab pes_Arab plt_Latn pol_Latn por_Latn
prs_Arab quy_Latn ron_Latn run_Latn rus_Cyrl sag_Latn san_Deva sat_Olck scn_Latn shn_Mymr sin_Sinh slk_Latn
slv_Latn smo_Latn sna_Latn snd_Arab som_Latn sot_Latn spa_Latn srd_Latn srp_Cyrl ssw_Latn sun_Latn swe_Latn
swh_Latn szl_Latn tam_Taml taq_Latn taq_Tfng tat_Cyrl tel_Telu tgk_Cyrl tgl_Latn tha_Thai tir_Ethi tpi_Latn
tsn_Latn tso_Latn tuk_Latn tum_Latn tur_Latn twi_Latn tzm_Tfng uig_Arab ukr_Cyrl umb_Latn urd_Arab uzn_Latn
vec_Latn vie_Latn war_Latn wol_Latn xho_Latn ydd_Hebr yor_Latn yue_Hant zho_Hans zho_Hant zsm_Latn zul_Latn
"""
CODES = _LISTED.split()

# The variety that FLORES holds of a language whose usual code covers several.
_VARIETIES = {
    "ara": "arb", "aym": "ayr", "aze": "azj", "cmn": "zho", "din": "dik", "fas": "pes", "fil": "tgl",
    "ful": "fuv", "kau": "knc", "kur": "kmr", "lav": "lvs", "mlg": "plt", "mon": "khk", "msa": "zsm",
    "nep": "npi", "nor": "nob", "ori": "ory", "orm": "gaz", "pus": "pbt", "que": "quy", "sqi": "als",
    "swa": "swh", "uzb": "uzn", "yid": "ydd",
}  # fmt: skip


def flores_code(language: str) -> str:
    """Return FLORES's name for a language: deu_Latn for de, and zho_Hant for zh_TW."""
    if language in CODES:
        return language
    try:
        tag = langcodes.Language.get(language, normalize=False)
        base = tag.language if len(str(tag.language)) == 3 else tag.to_alpha3()
        script = tag.maximize().script
    except (LookupError, ValueError):
        raise UserError(f"FLORES-200 has no {language}") from None
    base = _VARIETIES.get(str(base), base)
    held = [code for code in CODES if code.startswith(f"{base}_")]
    if not held:
        raise UserError(f"FLORES-200 has no {language}")
    if (code := f"{base}_{'Hang' if script == 'Kore' else script}") in held:
        return code
    # A script or a region that was spelt out must not quietly become another script.
    if len(held) == 1 and "_" not in language:
        return held[0]
    raise UserError(
        f"FLORES-200 has no {language}, only {' and '.join(held)}; use such a code as the language"
    )


def flores_entry(name: str, languages: tuple[str, ...]) -> PairSet:
    """Return the catalogue's entry for other languages than those that it lists."""
    codes, folder = [flores_code(language) for language in languages], FLORES_PARTS[name]
    for code in codes:
        if len(alike := [language for language in languages if flores_code(language) == code]) > 1:
            raise UserError(f"FLORES-200 has one text, {code}, for both {' and '.join(alike)}")
    listed = catalogue().pairs[name]
    members = tuple(f"flores200_dataset/{folder}/{code}.{folder}" for code in codes)
    part = listed.parts[0].model_copy(update={"files": (ARCHIVE,), "members": members})
    return listed.model_copy(update={"languages": languages, "parts": (part,)})
