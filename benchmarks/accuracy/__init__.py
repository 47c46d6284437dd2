"""How accurate the answers are, on the text of the evaluation data."""
