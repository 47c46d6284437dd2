"""Sort a catalogue into works: neighbours, then evidence, then groups."""
