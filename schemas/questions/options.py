"""What the question types with a list of options share."""

from typing import Any

from pydantic import field_validator

from empdata.schemas.errors import listing, quoted
from empdata.schemas.questions.base import AnswerError, RatedQuestion
from empdata.schemas.scale import number_text, parse_number
from empdata.schemas.yaml_file import mistake


class OptionsQuestion(RatedQuestion):
    control = "options"
    has_options = True

    @field_validator("options", mode="before")
    @classmethod
    def _options_from_list(cls, options: Any) -> Any:
        if isinstance(options, list):
            if len(set(map(str, options))) < len(options):
                raise mistake("an option is listed twice. Keep one.")
            return {str(option): str(option) for option in options}
        return {str(value): label for value, label in options.items()} if isinstance(options, dict) else options

    def check_keys(self) -> None:
        if len(self.options) < 2:
            raise mistake(f"a {self.type} question needs at least two options.", "options")
        if len({label.strip().casefold() for label in self.options.values()} - {""}) < len(self.options):
            raise mistake("each option needs a label of its own.", "options")

    def stored(self, answer: object) -> str:
        """An option may be given by its value or its label, in any letter case."""
        text = str(answer).strip()
        number = parse_number(text)
        for spelling in (text, text if number is None else number_text(number)):
            if spelling in self.options:
                return spelling
        for value, label in self.options.items():
            if text.casefold() in (value.casefold(), label.casefold()):
                return value
        raise self.not_an_option(answer)

    def not_an_option(self, answer: object) -> AnswerError:
        return AnswerError(f"{self.name} is {quoted(answer)}, but the options are {listing(list(self.options), 12)}")

    @property
    def hint(self) -> str:
        listed = "; ".join(value if value == label else f"{value} = {label}" for value, label in self.options.items())
        return f"{'Any' if self.is_multiple else 'One'} of: {listed}."
