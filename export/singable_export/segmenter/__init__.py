"""The line segmenter: its model, its training and its export."""
