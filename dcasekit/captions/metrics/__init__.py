"""BLEU, METEOR, ROUGE-L, CIDEr-D, SPICE and SPIDEr, from pycocoevalcap's scorers and jars."""

from dcasekit.captions.metrics.jars import fetch_spice_jars
from dcasekit.captions.metrics.measuring import METRICS, Measures, measure, quick_cider

__all__ = ["METRICS", "Measures", "fetch_spice_jars", "measure", "quick_cider"]
