"""Reinforcement learning of one skill: offline from bags, online, or one after the other."""
