"""The `redshank` command, and the embedded pipeline that chains the stages in one process."""
