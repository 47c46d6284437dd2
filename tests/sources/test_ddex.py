"""DDEX ERN messages, laid out as the schemas of versions 3.8.2, 4.2 and 4.3 have them."""

import pytest

from singable.sources import Source, read_delivery

WORDS = "[00:01.00]The ferry leaves at seven"
ISRC, ISWC = "XXA012600001", "T0345246801"


def message(version, body, root="NewReleaseMessage"):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<ern:{root} xmlns:ern="http://ddex.net/xml/ern/{version}">'
        f"<MessageHeader><MessageId>1</MessageId></MessageHeader>{body}</ern:{root}>"
    )


GROUP = """<ResourceGroup><ResourceGroup><SequenceNumber>1</SequenceNumber>
  <ResourceGroupContentItem><SequenceNumber>3</SequenceNumber>
    <ReleaseResourceReference>A1</ReleaseResourceReference>
    <LinkedReleaseResourceReference>A2</LinkedReleaseResourceReference>
  </ResourceGroupContentItem></ResourceGroup></ResourceGroup>"""

ERN_3 = f"""<ResourceList>
<SoundRecording>
  <SoundRecordingId><ISRC>{ISRC}</ISRC></SoundRecordingId>
  <IndirectSoundRecordingId><ISWC>T-034.524.680-1</ISWC></IndirectSoundRecordingId>
  <ResourceReference>A1</ResourceReference>
  <ReferenceTitle><TitleText>Ferry</TitleText><SubTitle>Live</SubTitle></ReferenceTitle>
  <LanguageOfPerformance>en</LanguageOfPerformance>
  <SoundRecordingDetailsByTerritory><TerritoryCode>DE</TerritoryCode>
    <Title TitleType="DisplayTitle"><TitleText>Fähre</TitleText></Title>
  </SoundRecordingDetailsByTerritory>
  <SoundRecordingDetailsByTerritory><TerritoryCode>Worldwide</TerritoryCode>
    <Title TitleType="FormalTitle"><TitleText>Ferry</TitleText></Title>
    <Title TitleType="DisplayTitle"><TitleText>Ferry (Live)</TitleText></Title>
    <DisplayArtist><PartyName><FullName>The Quay</FullName></PartyName></DisplayArtist>
    <ResourceContributor><PartyName><FullName>A Producer</FullName></PartyName>
      <ResourceContributorRole>Producer</ResourceContributorRole></ResourceContributor>
    <IndirectResourceContributor><PartyName><FullName>A Writer</FullName></PartyName>
      <IndirectResourceContributorRole>Lyricist</IndirectResourceContributorRole>
    </IndirectResourceContributor>
    <LabelName>Quay Records</LabelName>
    <TechnicalSoundRecordingDetails><IsPreview>true</IsPreview>
      <File><FileName>preview.mp3</FileName></File></TechnicalSoundRecordingDetails>
    <TechnicalSoundRecordingDetails>
      <File><FileName>1 3.flac</FileName><FilePath>resources/</FilePath></File>
    </TechnicalSoundRecordingDetails>
  </SoundRecordingDetailsByTerritory>
</SoundRecording>
<Text><TextType>LyricText</TextType><ResourceReference>A2</ResourceReference>
  <TextDetailsByTerritory><TechnicalTextDetails>
    <File><URL>resources/words.lrc</URL></File></TechnicalTextDetails></TextDetailsByTerritory>
</Text></ResourceList>
<ReleaseList>
<Release><ReleaseId><ISRC>{ISRC}</ISRC></ReleaseId>
  <ReferenceTitle><TitleText>Ferry</TitleText></ReferenceTitle></Release>
<Release IsMainRelease="true"><ReleaseId><ICPN>0042</ICPN></ReleaseId>
  <ReferenceTitle><TitleText>Harbour</TitleText></ReferenceTitle>
  <ReleaseDetailsByTerritory>{GROUP}</ReleaseDetailsByTerritory></Release>
</ReleaseList>"""


def ern_4(identity, more=""):
    parties = {"P1": "The Quay", "P2": "A Writer", "P3": "Quay Records"}
    party = "<Party><PartyReference>{}</PartyReference><PartyName><FullName>{}</FullName>"
    return f"""<PartyList>
{"".join(party.format(*one) + "</PartyName></Party>" for one in parties.items())}</PartyList>
<ResourceList><SoundRecording><ResourceReference>A1</ResourceReference>{identity}
  <WorkId><ISWC>{ISWC}</ISWC></WorkId>{more}
  <DisplayTitleText LanguageAndScriptCode="de">Fähre</DisplayTitleText>
  <DisplayTitleText IsDefault="true">Ferry (Live)</DisplayTitleText>
  <DisplayArtist><ArtistPartyReference>P1</ArtistPartyReference></DisplayArtist>
  <Contributor><ContributorPartyReference>P2</ContributorPartyReference>
    <Role>ComposerLyricist</Role></Contributor>
  <RelatedResource><ResourceId><ISRC>XXA011100009</ISRC></ResourceId></RelatedResource>
  <LanguageOfPerformance>en</LanguageOfPerformance>
</SoundRecording>
<Image><ResourceReference>A3</ResourceReference></Image>
<Text><ResourceReference>A2</ResourceReference><Type>LyricText</Type>
  <TechnicalDetails><File><URI>resources/words.lrc</URI></File></TechnicalDetails></Text>
</ResourceList>
<ReleaseList><Release><ReleaseId><ICPN>0042</ICPN></ReleaseId>
  <DisplayTitleText>Harbour</DisplayTitleText>
  <ReleaseLabelReference>P3</ReleaseLabelReference>{GROUP}</Release></ReleaseList>"""


IDENTITY = f"<ResourceId><ISRC>{ISRC}</ISRC></ResourceId>"
FILE = "<File><URI>resources/1%203.flac</URI></File>"
ON_A_SERVER = "<File><URI>sftp://example.com/in/1%203.flac</URI></File>"
MESSAGES = {
    "382": ERN_3,
    "42": ern_4(f"{IDENTITY}<TechnicalDetails>{ON_A_SERVER}</TechnicalDetails>"),
    "43": ern_4(
        f"<SoundRecordingEdition>{IDENTITY}<TechnicalDetails><DeliveryFile>{FILE}</DeliveryFile>"
        "</TechnicalDetails></SoundRecordingEdition>"
    ),
}


@pytest.mark.parametrize("version", MESSAGES)
def test_a_release_folder_gives_its_recordings_with_their_lyrics(folder, version):
    files = {"0042.xml": message(version, MESSAGES[version]), "resources/1 3.flac": b""}
    root = folder(files | {"resources/words.lrc": WORDS, "BatchComplete_1.xml": "<Manifest/>"})
    assert list(read_delivery(["."])) == [
        Source(
            ISRC,
            WORDS,
            root / "resources" / "1 3.flac",
            title="Ferry (Live)",
            artist="The Quay",
            work=ISWC,
            language="en",
            fields={"isrc": ISRC, "iswc": ISWC, "album": "Harbour", "upc": "0042", "track": "3"}
            | {"label": "Quay Records", "writers": ["A Writer"]},
        )
    ]


def test_a_medley_has_no_one_work(folder):
    body = ern_4(IDENTITY, "<WorkId><ISWC>T0345246812</ISWC></WorkId>")
    folder({"a.xml": message(43, body), "resources/words.lrc": WORDS})
    [song] = read_delivery(["a.xml"])
    assert (song.work, song.fields["iswc"]) == (None, [ISWC, "T0345246812"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (message(43, ern_4("")), "row 1: the SoundRecording has no ISRC"),
        (message(43, ""), "has no rows"),
        (message(43, "<ResourceList>"), "is damaged XML"),
        (message(43, "").replace("\n", '<!DOCTYPE x [<!ENTITY a "b">]>'), "has a DOCTYPE"),
        (message(43, "", "PurgeReleaseMessage"), "`singable remove`"),
        (message(43, "", "MeadMessage"), "is a DDEX MeadMessage"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_message_that_cannot_be_used_says_why(folder, content, cause):
    folder({"a.xml": content})
    [failure] = read_delivery(["a.xml"])
    assert cause in str(failure.error)
