"""Results as text, figures and files. Nothing here computes a statistic."""
