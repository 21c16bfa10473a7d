"""The experiments of Li (2022), on its data or any other."""
