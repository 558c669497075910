"""A seeded fault simulation of the mesh engine: `python -m tests.mesh.faults --seeds 0-999`.

One seed decides the nodes, their mail and every fault. `audit` checks safety at each write and each
frame; `story` then heals the links and demands delivery, receipts and, at last, silence.
"""
