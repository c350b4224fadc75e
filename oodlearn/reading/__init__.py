"""From users' files and frames to features that a learner can take."""

from oodlearn.reading.encoder import Encoder
from oodlearn.reading.files import read_table

__all__ = ["Encoder", "read_table"]
