def write_report(f): return []
