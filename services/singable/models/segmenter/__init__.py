"""The line segmenter, which finds where lines end in a run of words.

`word_runs` holds its input and turns its output into lines, `cues` makes its features, `inference`
runs it on either back end, and `heads` finds its trained weights. `paragraphs` applies it to lyrics
that were pasted without line breaks.
"""
