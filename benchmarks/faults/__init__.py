"""Seeded faults on real processes that drive an arm, judged by the motion of its joints."""
