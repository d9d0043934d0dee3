"""Files as people bring them, and the ways that they name them."""

import base64
import io
import os
import struct
from pathlib import Path

import pypdf
import pytest

from ctxchat.conversation.message import Document
from ctxchat.errors import CtxchatError
from ctxchat.tools.attachments import TEXT_LIMIT, complete_path, load, mentions
from tests.support.mcp_server import PNG

RUSSIAN = "Поезд отправляется завтра в девять часов утра. Пожалуйста, не забудьте взять паспорт и билеты."
JAPANESE = "明日の会議は午前十時から始まります。資料を忘れずに持ってきてください。"
TEXTS = [
    *((name, "Café 日本 🙂") for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
    ("utf-16-le", "No mark at the start"),
    *(("cp1252", text) for text in ("é", "café", "£5 – “très” naïve…", "Größe, Füße, süß, Maße", "ÀÉÎÕÜ")),
    *(("cp1252", text) for text in ("ÄÖÜäöüß", "My naïve plan", "Voilà, it works", "Ask Hélène")),
    *(("cp1252", text) for text in ("Mis à jour", "Lo stream è già chiuso", "„Gruß“ und „Fuß“ für dich")),
    ("cp1252", "€10 €20 €30 • 5 m² • 20 °C • ½ • ©®™ ………"),
    ("cp1252", "Això és una opció vàlida, però també és més difícil què cap altra."),
    ("cp1257", "Traukinys išvyksta rytoj devintą valandą. Prašome nepamiršti bilietų ir ateiti į stotį."),
    ("cp1257", "Vilciens atiet rīt deviņos. Lūdzu, neaizmirstiet biļetes un ierodieties laikā."),
    ("cp1252", "A informação não está disponível; as ações são úteis. ¿Qué año? ¡Sí!"),
    ("cp1252", "Þórður fór út í búð að kaupa brauð. Blåbærsyltetøj på ærø."),
    ("cp1252", '"text": "Très bien."'),
    ("cp1252", "It’s “fine” – really… and don’t worry about the rest of it."),
    ("cp1250", "Zażółć gęślą jaźń. Pociąg odjeżdża jutro o dziewiątej, proszę nie zapomnieć biletów."),
    ("cp1250", "Vlak odjíždí zítra v devět hodin. Nezapomeňte si, prosím, vzít pas a přijďte včas."),
    ("cp1254", "Tren yarın beşte kalkıyor. Lütfen pasaportunuzu ve biletinizi almayı unutmayın."),
    *((name, RUSSIAN) for name in ("cp1251", "koi8-r", "cp866")),
    ("cp1251", "Привет, мир"),
    *((name, JAPANESE) for name in ("shift_jis", "euc_jp")),
    ("cp1251", f"\x1b[31m{RUSSIAN}\x1b[0m"),
    ("gbk", "明天的会议上午十点开始，请不要忘记带上资料。"),
    ("big5", "明天的會議上午十點開始，請不要忘記帶上資料。"),
    ("euc_kr", "내일 회의는 오전 열 시에 시작합니다. 자료를 잊지 말고 가져오세요."),
    ("cp1253", "Το τρένο φεύγει αύριο στις εννέα το πρωί. Μην ξεχάσετε το διαβατήριο και τα εισιτήρια."),
]


def saved(data, name="file"):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def pdf(*pages, password=None):
    """Its table of offsets is wrong, as in many real files, which makes pypdf complain."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for n, text in enumerate(pages):
        stream = f"BT /F 12 Tf ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {4 + 2 * n} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{item}\nendobj\n" for n, item in enumerate(objects, 1))
    data = f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Size 99>>\nstartxref\n1\n%%EOF\n".encode()
    if password is None:
        return data
    writer, out = pypdf.PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
    writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(out)
    return out.getvalue()


@pytest.mark.parametrize(("encoding", "text"), TEXTS)
def test_text_is_not_garbled(encoding, text):
    assert load(saved(f"{text}\r\n".encode(encoding))) == Document("file", f"{text}\n")
    assert load(saved(text.encode(encoding))).text == text


def test_an_encoding_is_found_after_a_long_plain_start():
    text = "plain line\n" * 5000 + f"{JAPANESE}\n" * 1000
    assert load(saved(text.encode("shift_jis"))).text == text


@pytest.mark.parametrize(
    "data", [b"", b"\x1b[31mred\x1b[0m\x07", b"log line\n" * 5 + b"\0", b"GIF89a is a format"]
)
def test_odd_text_is_not_taken_for_binary(data):
    assert load(saved(data, "file.png")).text == data.decode()


def test_a_pdf_is_read_in_silence(capfd):
    assert (
        load(saved(pdf("One", "", "Three"))).text
        == "[Page 1]\nOne\n\n[Page 2 has no text]\n\n[Page 3]\nThree"
    )
    assert load(saved(pdf("Open", password=""))).text == "Open"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("png", base64.b64decode(PNG)[:16] + struct.pack(">II", 300, 200) + base64.b64decode(PNG)[24:]),
        ("gif", b"GIF89a" + struct.pack("<HH", 300, 200) + bytes(3)),
        (
            "jpeg",
            b"\xff\xd8\xff\xe1\0\x06\xff\xc0\0\0\xff\xff\xc2\0\x11\x08"
            + struct.pack(">HH", 200, 300)
            + bytes(10),
        ),
        ("webp", b"RIFF\0\0\0\0WEBPVP8 " + bytes(10) + struct.pack("<HH", 300, 200)),
        ("webp", b"RIFF\0\0\0\0WEBPVP8L" + bytes(5) + struct.pack("<I", 299 | 199 << 14)),
        ("webp", b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + struct.pack("<HxHx", 299, 199)),
    ],
)
def test_an_image_is_known_by_its_content(kind, data):
    image = load(saved(data, "misnamed.txt"))
    assert (image.media_type, image.width, image.height) == (f"image/{kind}", 300, 200)
    assert base64.b64decode(image.data) == data


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: saved(bytes(range(256)) * 9), "binary"),
        (lambda: saved(bytes(5000)), "binary"),
        (lambda: saved(pdf("", "")), "scan"),
        (lambda: saved(pdf("Shut", password="sesame")), "encrypted"),
        (lambda: saved(pdf("Cut")[:60]), "damaged PDF"),
        (lambda: saved(b"\xff\xd8\xff\xe0"), "damaged image"),
        (lambda: os.truncate(saved(b"text"), TEXT_LIMIT + 1), "limit of 25 MB"),
        (lambda: Path("file").mkdir(), "folder"),
        (lambda: os.mkfifo("file") if hasattr(os, "mkfifo") else pytest.skip("no named pipes"), "pipe"),
        (lambda: None, "Cannot read"),
    ],
)
def test_a_file_that_cannot_be_sent_is_named_with_the_reason(make, reason):
    make()
    with pytest.raises(CtxchatError, match=reason) as caught:
        load(Path("file"))
    assert "file" in caught.value.message


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Compare @a.txt, @sub/b.md and (@a.txt).", ["a.txt", "sub/b.md"]),
        ("@\"my notes.txt\" or @'a.txt'?", ["my notes.txt", "a.txt"]),
        (r"What is @my\ notes.txt's point?", ["my notes.txt"]),
        ("请看@a.txt。", ["a.txt"]),
        ("@~/a.txt", ["a.txt"]),
        ("me@a.txt https://x.example/@a.txt @sub @nobody @~nobody/x @\0 @" + "x" * 999, []),
        ("```\n@a.txt\n```\n`@a.txt` @sub/b.md\n~~~\n@a.txt", ["sub/b.md"]),
        ("@cache\ndef f(): pass", []),
        ("Read @cache", ["cache"]),
        ("> see @a.txt\n  >> @cache\nand @sub/b.md", ["sub/b.md"]),
        ('He wrote "send me @a.txt" and "@cache", so read @sub/b.md', ["sub/b.md"]),
        ("“ @a.txt ” „ @a.txt “ « @a.txt » »so @a.txt « 「@a.txt」 『@a.txt』 @cache", ["cache"]),
        ("It says 'don't miss @a.txt today' and ‘try @a.txt ’: @cache", ["cache"]),
        ('Quote: "first line\n\n@a.txt\nlast" @cache "never closed @a.txt', ["cache"]),
        ("- > see @a.txt", []),
        ('"""\nsay "hi @a.txt\n""" @cache', ["cache"]),
        ("It's the '90s: Bob's 5\" disk has @a.txt, hasn't it?", ["a.txt"]),
    ],
)
def test_only_real_mentions_attach_a_file(monkeypatch, text, names):
    for name in ("a.txt", "sub/b.md", "my notes.txt", "cache"):
        saved(b"x", name)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path.cwd()))
    assert mentions(text, Path.cwd()) == [Path.cwd() / name for name in names]


def test_completion_keeps_what_was_typed_and_hides_dot_files():
    for name in ("Readme.md", "reports/q1.txt", ".env", *(f"many/{n:03}" for n in range(200))):
        saved(b"", name)
    here = Path.cwd()
    assert complete_path("", here) == ["many/", "Readme.md", "reports/"]
    assert complete_path("./re", here) == ["./Readme.md", "./reports/"]
    assert complete_path(".", here) == [".env"]
    assert complete_path("many/", here) == [f"many/{n:03}" for n in range(50)]
    assert complete_path("nowhere/\0/", here) == []


@pytest.mark.parametrize(
    "text", ["é", "€5", "a\x1b[0m é", "\x1b$B", "+AGE-", "~{abc~}", "x" * 300_000 + "é", "é\n" * 99 + "\0"]
)
def test_valid_utf8_is_never_guessed_at(text):
    assert load(saved(text.encode()), tell=pytest.fail).text == text


@pytest.mark.parametrize("times", [1, 200])
@pytest.mark.parametrize(
    "text",
    [
        RUSSIAN,
        JAPANESE,
        "Café 日本 🙂",
        "Größe und Füße",
        "lista kluczy i ich odcisków",
        "明天的会议上午十点开始。",
    ],
)
def test_one_stray_byte_does_not_spoil_utf8(text, times):
    whole = f"{text}\n" * times
    assert load(saved(b"\x93" + whole.encode())).text == f"“{whole}"


def test_a_byte_order_mark_is_no_guess():
    assert load(saved("café".encode("utf-16")), tell=pytest.fail).text == "café"


@pytest.mark.parametrize(
    "data",
    [
        "name,city\nタナカ,トウキョウ\nスズキ,オオサカ".encode("shift_jis"),
        RUSSIAN.encode() + b"\xff",
        b"\x07\x07caf\xe9",
    ],
)
def test_text_that_is_hard_to_place_is_never_guessed_at_in_silence(data):
    told = []
    load(saved(data), tell=told.append)
    assert len(told) == 1 and told[0].startswith("file is not valid UTF-8, and was read as ")
