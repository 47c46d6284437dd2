"""The review queue: uploads that wait for a person, and what each reviewer decided."""
