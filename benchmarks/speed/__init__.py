"""Latency, throughput and scale."""
