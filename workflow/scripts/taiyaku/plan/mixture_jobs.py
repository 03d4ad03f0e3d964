"""The jobs that describe what pre-training saw, and what it made the models forget."""

import posixpath

from taiyaku.config.scoring import Statistics
from taiyaku.plan.commands import as_json
from taiyaku.plan.translation_jobs import TranslationJobs


class MixtureJobs:
    def __init__(self, jobs: TranslationJobs, statistics: Statistics) -> None:
        self.losses = jobs.grid.folders("held_out_loss")
        models, ingredients, firsts = dict[str, dict[str, object]](), {}, dict[tuple[str, str], str]()
        for each in (combination for combination in jobs.combinations if combination.losses):
            start = posixpath.basename(each.losses[each.base])
            models[start] = {"name": start, "runs": [self.losses.index(each.losses[each.base])]}
            for name, folders in each.pretrained.items():
                model = posixpath.basename(each.losses[folders[0]])
                first = firsts.setdefault((name, start), model)
                models[model] = {
                    "name": model,
                    "runs": [self.losses.index(each.losses[folder]) for folder in folders],
                    "lineage": each.config.pretrainings(name)[0],
                    "start": start,
                    "sibling": first if first != model else None,
                }
                ingredients[folders[0]] = [
                    {
                        "corpus": own.name,
                        "kind": own.kind,
                        "languages": " ".join(own.languages),
                        "share": own.entry.share,
                    }
                    for own in (corpus.planned for corpus in each.data.mixture)
                ]
        self.pretrained = list(ingredients)
        """The first seed's model of each format and mixture."""
        self.forgetting = as_json(models=list(models.values()), statistics=statistics)
        self.table = as_json(models=[(posixpath.basename(key), own) for key, own in ingredients.items()])
        self.tables = [f"{jobs.folder}/{name}.tsv" for name in ("mixture", "losses") if models]
