"""The line segmenter, which finds where lines end in a run of words."""
