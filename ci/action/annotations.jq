# A result.json as workflow commands: one for each finding, and one for each check that has a complaint and no finding.

def text: gsub("%"; "%25") | gsub("\r"; "%0D") | gsub("\n"; "%0A");
def property: tostring | text | gsub(":"; "%3A") | gsub(","; "%2C");

.case as $case
| .checks[]
| select(.verdict | IN("fail", "warn", "inconclusive"))
| "upgauge: \(.name)\(if $case == "default" then "" else " (\($case))" end)" as $title
| (.findings[]? | .message = "\(.object) \(.message)") // .
| ({$title, file, line: (if .file then .line else null end)} | to_entries | map(select(.value))) as $properties
| "::\(if .verdict == "fail" then "error" else "warning" end) "
  + ($properties | map("\(.key)=\(.value | property)") | join(","))
  + "::"
  + ([.message, .remedy | select(. != null and . != "")] | join("\n") | text)
