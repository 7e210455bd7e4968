"""Scoring runs against gold ids."""
