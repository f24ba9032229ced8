"""Plausible wrong answers to the exercises: a module of `MISTAKES` for each chapter."""
