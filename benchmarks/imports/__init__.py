"""How much of a collection of adapters imports and gets going. No site is contacted."""
