"""Finds the centres: `seeding` starts, `breathing` improves, and `lloyd` converges."""
