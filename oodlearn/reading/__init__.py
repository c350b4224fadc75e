"""From users' files and frames to features that a learner can take."""
