"""Models by name. Each module is imported only when its model is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trustrec.errors import InputError, unknown

if TYPE_CHECKING:
    from trustrec.models.archive import Source
    from trustrec.models.base import Model

DEFAULT_MODEL = "blend"
MODELS = {
    "blend": "blend.model.Blend",
    "h-cf": "neighbours.hcf.HybridCF",
    "i-cf": "neighbours.hcf.ImprovedCF",
    "t-cf": "neighbours.hcf.TraditionalCF",
    "rtcf": "neighbours.hcf.RTCF",
    "f-pcc": "neighbours.hcf.FPCC",
    "iratr": "propagation.iratr.IRATR",
    "trustwalker": "propagation.trustwalker.TrustWalker",
    "trustwalker-list": "propagation.trustwalker_list.TrustWalkerList",
    "ncut": "neighbours.ncut.NCut",
    "moletrust": "propagation.moletrust.MoleTrust",
    "tidaltrust": "propagation.tidaltrust.TidalTrust",
    "trustsvd": "factors.TrustSVD",
    "socialmf": "factors.SocialMF",
    "bias": "baselines.Bias",
    "user-mean": "baselines.UserMean",
    "item-mean": "baselines.ItemMean",
    "popular": "baselines.Popular",
}


def model_class(name: str) -> "type[Model]":
    if name.lower() not in MODELS:
        raise unknown("model", name, MODELS)
    module, _, attribute = MODELS[name.lower()].rpartition(".")
    found: type[Model] = getattr(import_module(f"trustrec.models.{module}"), attribute)
    return found


def create(name: str, /, **settings: Any) -> "Model":
    """An unfitted model by name, such as `create("h-cf", threshold=0.4)`."""
    return model_class(name)(**settings)


def load(source: "Source") -> "Model":
    """Open a model that `save` wrote."""
    from trustrec.models import archive

    saved = archive.read(source)
    try:
        return create(saved.model, **saved.settings).adopt(saved.data, saved.learned)
    except (InputError, TypeError) as error:
        raise archive.damaged(source, str(error).rstrip(".")) from error
