"""What a model is given of a result that has structured data."""

import pytest
from mcp import types

from ctxchat.tools.mcp_result import to_result


@pytest.mark.parametrize(
    ("texts", "structure", "given"),
    [
        (["Found 2 rows."], {"rows": [7, 9]}, 'Found 2 rows.\n{"rows": [7, 9]}'),
        ([], {"a": 1}, '{"a": 1}'),
        (['{\n "a": 1\n}'], {"a": 1}, '{\n "a": 1\n}'),
        (["hello"], {"result": "hello"}, "hello"),
        (["5"], {"result": 5}, "5"),
        (["a", "b"], {"result": ["a", "b"]}, "a\nb"),
        (["1", "b"], {"result": [1, "b"]}, "1\nb"),
    ],
)
def test_structured_data_is_added_unless_the_text_repeats_it(texts, structure, given):
    content = [types.TextContent(type="text", text=text) for text in texts]
    assert to_result(types.CallToolResult(content=content, structured_content=structure), "t").text == given
