"""The runner, which alone holds state, records events and moves the branch."""
