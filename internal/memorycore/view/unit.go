package view

// unit is the items of a group with their values, as a filter's passesAny takes them.
type unit struct{ items []struct{ Item Item } }
