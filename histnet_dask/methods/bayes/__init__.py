"""Bayesian networks, resampled for stability (Yu, Zhu, Zhou, Xue and Han 2008)."""
