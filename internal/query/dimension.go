package query

import "strings"

// Dimension is a property of a write, to filter or group by.
type Dimension uint8

// The dimensions. Every value is text.
const (
	Cluster    Dimension = iota
	Controller           // its ID; see package naming
	Resource             // with its group, as in deployments.apps
	Namespace
	Name
	Subresource
	Verb
	User
	Agent
	Version  // of the agent
	Manager  // the field manager
	Instance // the sender's pod or address
	Outcome
	Evidence
	Change
	Reason // of a failure, such as "409 Conflict", or of an unknown outcome
	Body   // EmptyPatch or nothing
	Pattern
	Rival    // the controller whose change was undone
	Fields   // paths joined by verdict.PathSeparator
	Suspects // those of the fields that show the pattern

	NumDimensions = iota
)

// EmptyPatch is the Body of a patch that asks for nothing.
const EmptyPatch = "empty-patch"

// String is the dimension's column name.
func (d Dimension) String() string {
	return [NumDimensions]string{
		"cluster", "controller", "resource", "namespace", "name", "subresource", "verb", "user", "agent", "version",
		"manager", "instance", "outcome", "evidence", "change", "reason", "body", "pattern", "rival", "fields", "suspects",
	}[d]
}

// Key holds the values of the dimensions grouped by; the others are empty.
type Key [NumDimensions]string

// Only returns k with every other dimension emptied.
func (k *Key) Only(dimensions ...Dimension) (kept Key) {
	for _, d := range dimensions {
		kept[d] = k[d]
	}
	return kept
}

// Object names an object as kubectl would, after its namespace: apps/deployments/web.
func (k *Key) Object() string {
	resource, _ := SplitResource(k[Resource])
	return strings.TrimPrefix(k[Namespace]+"/"+resource+"/"+k[Name], "/")
}

// SplitResource separates a Resource from its API group.
func SplitResource(qualified string) (resource, group string) {
	resource, group, _ = strings.Cut(qualified, ".")
	return resource, group
}
