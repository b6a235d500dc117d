"""Keys and tokens: who is calling, and with what rights."""
