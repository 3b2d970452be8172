import jinja2
import pytest

from ratepool.reporting.prose import Prose


@pytest.fixture
def prose(tmp_path):
    (tmp_path / "prose").mkdir()
    (tmp_path / "prose" / "some.jinja").write_text(
        """
        {% macro greeting(name, count) %}
          {{ shout(name) }} has
          {% if count > 1 %} as many as {% endif %}
          {{ numbers.count(count) }}
          {%- if count > 1 %}, or more{% endif %}.
        {% endmacro %}
        """
    )
    return Prose(str(tmp_path / "code.py"), "some", shout=str.upper)


def test_a_macro_is_one_line_of_unescaped_text(prose):
    assert prose.greeting("a & <b>", 1200) == "A & <B> has as many as 1,200, or more."
    assert prose.greeting("{{ c }}", count=1) == "{{ C }} has 1."


def test_a_missing_value_is_an_error(prose):
    with pytest.raises(jinja2.UndefinedError):
        prose.greeting("a")
