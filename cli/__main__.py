"""Lets `python -m humor_audit_cli` and `torchrun -m humor_audit_cli` start the command line."""

from .main import main

main(prog_name="humor-audit")
