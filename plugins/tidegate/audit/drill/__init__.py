"""Faults to inject into a copy of a table, and the score of the gate that judged them."""
