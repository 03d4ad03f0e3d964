"""The demo's data: a model-written English-Japanese grammar, with faults planted for the filter to find.

Japanese marks neither articles nor the difference between present and future, so each pattern fixes its
articles, and verbs are either past or future.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from random import Random
from typing import Literal, NamedTuple

from taiyaku.data.corpus import Pair

GeneratedPart = Literal["corpus", "finetune", "dev", "test"]

SEED = 0
# Drawn in this order, so that a change to the corpus leaves the held-out parts as they are.
SIZES: dict[GeneratedPart, int] = {"test": 200, "dev": 100, "finetune": 200, "corpus": 6000}
PLANTED_SHARE = 0.02


class Phrase(NamedTuple):
    en: str
    ja: str


class Verb(NamedTuple):
    base: str
    past: str
    stem: str
    """The Japanese form that ます attaches to."""


def _phrases(entries: str) -> list[Phrase]:
    return [Phrase(*entry.replace("_", " ").split(":")) for entry in entries.split()]


def _verbs(entries: str) -> list[Verb]:
    return [Verb(*entry.split(":")) for entry in entries.split()]


PEOPLE = _phrases("""
    teacher:先生 doctor:医者 student:学生 nurse:看護師 lawyer:弁護士 singer:歌手 painter:画家 writer:作家
    driver:運転手 farmer:農家 chef:料理人 pilot:パイロット engineer:技術者 actor:俳優 reporter:記者
    professor:教授 soldier:兵士 poet:詩人 dentist:歯医者 carpenter:大工 fisherman:漁師 mayor:市長
    boy:少年 girl:少女 tourist:観光客 scientist:科学者 detective:探偵 firefighter:消防士""")
PLACES = _phrases("""
    station:駅 library:図書館 park:公園 hospital:病院 school:学校 airport:空港 hotel:ホテル bank:銀行
    museum:博物館 market:市場 factory:工場 church:教会 temple:寺 castle:城 harbor:港 theater:劇場
    university:大学 office:事務所 restaurant:レストラン zoo:動物園 embassy:大使館 stadium:競技場""")
BELONGINGS = _phrases("""
    bag:かばん hat:帽子 watch:腕時計 umbrella:傘 camera:カメラ chair:椅子 desk:机 box:箱 key:鍵 wallet:財布
    ring:指輪 doll:人形 mirror:鏡 plate:皿 shirt:シャツ coat:コート guitar:ギター pencil:鉛筆 vase:花瓶
    towel:タオル knife:ナイフ blanket:毛布""")
FOODS = _phrases("""
    bread:パン cake:ケーキ fish:魚 meat:肉 cheese:チーズ curry:カレー pizza:ピザ salad:サラダ sushi:寿司
    apple:りんご egg:卵 peach:桃""")
DRINKS = _phrases("water:水 tea:お茶 coffee:コーヒー milk:牛乳 juice:ジュース beer:ビール wine:ワイン")
WRITINGS = _phrases("book:本 letter:手紙 novel:小説 report:報告書 diary:日記 contract:契約書 essay:作文")
ANIMALS = _phrases("dog:犬 cat:猫 bird:鳥 horse:馬 cow:牛 monkey:猿 rabbit:うさぎ bear:熊 deer:鹿 pig:豚")
VEHICLES = _phrases("bus:バス train:電車 taxi:タクシー bicycle:自転車 car:車 subway:地下鉄 boat:船")
LOOKS = _phrases("big:大きい small:小さい white:白い black:黒い")
QUALITIES = LOOKS + _phrases("""
    red:赤い blue:青い yellow:黄色い new:新しい old:古い heavy:重い light:軽い cheap:安い expensive:高い
    beautiful:美しい""")
POSITIONS = _phrases("near:近く behind:後ろ in_front_of:前 next_to:隣")
DAYS = _phrases("""
    on_Monday:月曜日に on_Tuesday:火曜日に on_Wednesday:水曜日に on_Thursday:木曜日に on_Friday:金曜日に
    on_Saturday:土曜日に on_Sunday:日曜日に""")
PAST_TIMES = DAYS + _phrases("yesterday:昨日 last_week:先週 last_month:先月 last_year:去年")
FUTURE_TIMES = DAYS + _phrases("tomorrow:明日 next_week:来週 next_month:来月 next_year:来年")

HANDLING = _verbs("""
    buy:bought:買い sell:sold:売り use:used:使い find:found:見つけ choose:chose:選び carry:carried:運び
    hide:hid:隠し borrow:borrowed:借り steal:stole:盗み repair:repaired:直し""")
ACTIONS = [
    (HANDLING, BELONGINGS),
    (_verbs("eat:ate:食べ cut:cut:切り order:ordered:注文し"), FOODS),
    (_verbs("drink:drank:飲み spill:spilled:こぼし order:ordered:注文し"), DRINKS),
    (_verbs("read:read:読み write:wrote:書き translate:translated:翻訳し print:printed:印刷し"), WRITINGS),
    (_verbs("chase:chased:追いかけ catch:caught:捕まえ draw:drew:描き"), ANIMALS),
    (_verbs("help:helped:手伝い praise:praised:褒め invite:invited:招待し"), PEOPLE),
]
TRANSFERS = _verbs("give:gave:あげ send:sent:送り show:showed:見せ lend:lent:貸し")
MOTIONS = _verbs("go:went:行き come:came:来 return:returned:戻り")


class Form(NamedTuple):
    """Tense, with negation or a question."""

    english: str
    ending: str
    times: list[Phrase]


FORMS = [
    Form("The {subject} {past} {rest}.", "ました。", PAST_TIMES),
    Form("The {subject} did not {base} {rest}.", "ませんでした。", PAST_TIMES),
    Form("Did the {subject} {base} {rest}?", "ましたか。", PAST_TIMES),
    Form("The {subject} will {base} {rest}.", "ます。", FUTURE_TIMES),
    Form("The {subject} will not {base} {rest}.", "ません。", FUTURE_TIMES),
    Form("Will the {subject} {base} {rest}?", "ますか。", FUTURE_TIMES),
]


def _clause(form: Form, subject: Phrase, verb: Verb, english: str, japanese: str) -> Phrase:
    return Phrase(
        form.english.format(subject=subject.en, base=verb.base, past=verb.past, rest=english),
        f"{subject.ja}は{japanese}{verb.stem}{form.ending}",
    )


def _action(random: Random) -> Phrase:
    """The teacher bought the red bag yesterday. The boy will not eat the cake at the park."""
    verbs, things = random.choices(ACTIONS, weights=[len(verbs) for verbs, _ in ACTIONS])[0]
    form, thing = random.choice(FORMS), random.choice(things)
    subject = random.choice([person for person in PEOPLE if person != thing])
    if things is BELONGINGS and random.random() < 0.5:
        quality = random.choice(QUALITIES)
        thing = Phrase(f"{quality.en} {thing.en}", quality.ja + thing.ja)
    place = random.choice(PLACES)
    setting = random.choice([random.choice(form.times), Phrase(f"at the {place.en}", f"{place.ja}で")])
    verb = random.choice(verbs)
    return _clause(form, subject, verb, f"the {thing.en} {setting.en}", f"{setting.ja}{thing.ja}を")


def _transfer(random: Random) -> Phrase:
    """The nurse sent the letter to the mayor."""
    giver, receiver = random.sample(PEOPLE, 2)
    thing = random.choice(BELONGINGS + WRITINGS)
    english, japanese = f"the {thing.en} to the {receiver.en}", f"{receiver.ja}に{thing.ja}を"
    return _clause(random.choice(FORMS), giver, random.choice(TRANSFERS), english, japanese)


def _journey(random: Random) -> Phrase:
    """The poet went to the castle by bus. Will the girl come to the zoo with the doctor?"""
    traveller, companion = random.sample(PEOPLE, 2)
    form, place, vehicle = random.choice(FORMS), random.choice(PLACES), random.choice(VEHICLES)
    detail = random.choice(
        [
            Phrase(f"by {vehicle.en}", f"{vehicle.ja}で"),
            Phrase(f"with the {companion.en}", f"{companion.ja}と"),
            random.choice(form.times),
        ]
    )
    english, japanese = f"to the {place.en} {detail.en}", f"{detail.ja}{place.ja}へ"
    return _clause(form, traveller, random.choice(MOTIONS), english, japanese)


def _presence(random: Random) -> Phrase:
    """There was a white cat behind the temple."""
    look, animal, position, place = (random.choice(words) for words in (LOOKS, ANIMALS, POSITIONS, PLACES))
    verb = random.choice([Phrase("is", "います"), Phrase("was", "いました")])
    return Phrase(
        f"There {verb.en} a {look.en} {animal.en} {position.en} the {place.en}.",
        f"{place.ja}の{position.ja}に{look.ja}{animal.ja}が{verb.ja}。",
    )


def _description(random: Random) -> Phrase:
    """The singer's coat was not very heavy."""
    owner, thing = random.choice(PEOPLE), random.choice(BELONGINGS)
    quality = random.choice(
        [word for word in QUALITIES if word.en not in {"white", "black", "red", "blue", "yellow"}]
    )
    verb, degree, ending = random.choice(
        [
            ("is", "とても", "いです"),
            ("was", "とても", "かったです"),
            ("is not", "あまり", "くありません"),
            ("was not", "あまり", "くありませんでした"),
        ]
    )
    return Phrase(
        f"The {owner.en}'s {thing.en} {verb} very {quality.en}.",
        f"{owner.ja}の{thing.ja}は{degree}{quality.ja.removesuffix('い')}{ending}。",
    )


PATTERNS: dict[Callable[[Random], Phrase], int] = {
    _action: 11,
    _transfer: 2,
    _journey: 3,
    _presence: 2,
    _description: 2,
}


def draw_sentence(random: Random) -> Phrase:
    """Return a sentence of 6 to 10 English words, with its Japanese."""
    (pattern,) = random.choices(list(PATTERNS), weights=list(PATTERNS.values()))
    while True:
        sentence = pattern(random)
        if 6 <= len(sentence.en.split()) <= 10:
            return sentence


def _distinct_pairs(random: Random) -> Iterator[Pair]:
    seen = set()
    while True:
        sentence = draw_sentence(random)
        if sentence not in seen:
            seen.add(sentence)
            yield Pair(sentence.en, sentence.ja)


def _faulty_corpus(fresh: Iterator[Pair], size: int, random: Random) -> list[Pair]:
    each = round(size * PLANTED_SHARE)
    pairs = list(islice(fresh, size - 3 * each))
    repeated = random.sample(pairs, each)
    for _ in range(each):
        pairs.append(Pair(next(fresh).first, next(fresh).second, planted="misaligned"))
        pair = next(fresh)
        text = random.choice([pair.first, pair.second])
        pairs.append(Pair(text, text, planted="copied"))
    random.shuffle(pairs)
    for pair in repeated:
        pairs.insert(random.randint(pairs.index(pair) + 1, len(pairs)), pair._replace(planted="duplicate"))
    return pairs


def synthetic_pairs(part: GeneratedPart) -> list[Pair]:
    """Return one part, English first. No sentence is in two parts, and every call gives the same pairs."""
    random = Random(SEED)
    fresh = _distinct_pairs(random)
    for name, size in SIZES.items():
        pairs = _faulty_corpus(fresh, size, random) if name == "corpus" else list(islice(fresh, size))
        if name == part:
            return pairs
    raise ValueError(f"the synthetic data has no part {part!r}; choose from {', '.join(SIZES)}")
