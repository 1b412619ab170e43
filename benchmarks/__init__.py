"""Measurements of speed and memory. Run each as `python -m benchmarks.NAME` on an idle machine.

With `--tiny`, a benchmark only checks that it still runs, and its figures mean nothing.
"""
