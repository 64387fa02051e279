"""IRATR (Future Internet 9(1), 2017): the one most credible rater, by trust that changes."""

from trustrec.models.propagation.iratr.degrees import degree_change
from trustrec.models.propagation.iratr.model import IRATR

__all__ = ["IRATR", "degree_change"]
