# From rustdoc's JSON: a line for each trait impl, method and field, with a tab and then its types.

def last_segment: sub(".*::"; "");

# Without what differs between two builds of the same type.
def plain: walk(
  if type == "object" then del(.id) | (.path | strings) |= last_segment else . end
) | tojson;

.index as $items
| $items[]
| select(.crate_id == 0)
| (.name // (.inner.impl.for.resolved_path.path // "_" | last_segment)) as $owner
| .inner
| (
    .impl
    | select(.trait and (.is_synthetic | not) and (.blanket_impl | not))
    | "\(.trait.path | last_segment) for \($owner)\t\(.trait.args | plain)"
  ),
  (
    (.impl | select(.trait | not) | .items), .trait.items, .struct.kind.plain?.fields
    | $items[.[]? | tostring]
    | (.inner.function.sig | values |= [.inputs[][1], .output]) as $signature
    | "\($owner)::\(.name)\t\($signature // .inner.struct_field | plain)"
  )
