from taiyaku.api.manners import DataWarning as DataWarning
from taiyaku.api.results import Study as Study
from taiyaku.api.results import load as load
from taiyaku.api.scoring import score as score
from taiyaku.api.translating import Translator as Translator
from taiyaku.config.errors import UserError as UserError

__version__: str
__all__ = ["DataWarning", "Study", "Translator", "UserError", "load", "score"]
