"""Finds the centres: `seeding` picks them, `breathing` improves them, `lloyd` finishes."""
