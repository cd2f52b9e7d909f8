"""Names that a command on files needs, without waiting for the models of all settings to load."""

CONFIG_NAME = "empdata.yaml"
SPLITS = ("train", "dev", "test")
