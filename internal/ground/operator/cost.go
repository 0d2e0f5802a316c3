package operator

// ColumnBytes is what a column counts for on a meter, besides its name.
const ColumnBytes = 32

// Cost is what a node adds to a meter in each job that has it.
type Cost struct {
	// Text, Edges and Schema are the Bytes of its declaration, of the links to its parents, and of all its columns.
	Text, Edges, Schema      int
	Terms, PatternSize, Work int
}
