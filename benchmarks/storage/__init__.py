"""What a catalogue survives."""
