from singable.catalogue.mean_vectors import KEYS_COUNTED, Filter, count_from

__all__ = ["KEYS_COUNTED", "Filter", "count_from"]
