// Package check resolves the names of a script and works out its types, before
// any of it runs. It knows nothing of particular builtins: its caller supplies
// them, operators included.
//
// The result is a tree in which variables are slots of a frame, each function
// is typed anew for each list of argument types, and every variable's last use
// is marked, so that its matrix can be fused away or written over.
package check

import "github.com/daphne-lite/daphne-lite/cmd/daphne-lite/internal/script/syntax"

// A Builtin is a function or an operator. The checker asks for operators by
// their symbols, and for the rest of the syntax by these names.
type Builtin interface {
	// Params returns the keywords of a call with the given number of arguments,
	// and how many there may be.
	Params(given int) (names []string, least, most int)
	// AllowsGaps reports whether a call may name an optional parameter and skip those before it.
	AllowsGaps() bool
	// Results returns the types of a call, or why its arguments do not suit.
	// An argument that is left out has the zero Type.
	Results(call *Expr, args []Type) ([]Type, error)
}

// The builtins that stand for syntax, and their arguments.
const (
	CastName   = "a cast"             // the operand
	MatrixName = "a matrix literal"   // rows, columns, and the cells
	FrameName  = "a frame literal"    // the columns, and then their labels
	IndexName  = "indexing"           // two bounds for each part, and the matrix
	FilterName = "filtering"          // likewise
	UpdateName = "indexed assignment" // likewise, with the new cells before the matrix
	ExpectName = "the type"           // a value that must turn out to have the Target type
	WidenName  = "a widening"         // a number that a loop converts to the Target type, unless it ranks higher
)

// An Expr is a literal, a variable or a call.
type Expr struct {
	syntax.Pos
	Types []Type // of its results

	Literal *syntax.Literal

	Slot int  // of a variable, if it is neither a literal nor a call
	Last bool // whether nothing reads that value of the variable again

	Name    string // of a call
	Args    []*Expr
	Builtin Builtin
	Funcs   []*Func // the overloads, of which the first to fit is called; or the function that map applies
	Target  Type    // of a cast
	Ranges  [2]bool // which parts of an index are ranges

	FirstUnused bool // whether a call's first result goes to a variable that nothing reads
}

// Type returns the type of an expression that has one result.
func (x *Expr) Type() Type {
	if x == nil || len(x.Types) == 0 {
		return Type{}
	}
	return x.Types[0]
}

// IsVariable reports whether x reads a slot.
func (x *Expr) IsVariable() bool { return x.Literal == nil && x.Name == "" }

// isTruth reports whether x is a comparison, && or ||. Each gives 1 or 0 in a
// numeric type, and may stand where a function declares a bool.
func (x *Expr) isTruth() bool {
	switch x.Name {
	case "==", "!=", "<", "<=", ">", ">=", "&&", "||":
		return true
	default:
		return false
	}
}

// TypeFor returns the type that x, which is of type have, counts as where want is declared.
func (x *Expr) TypeFor(have, want Type) Type {
	if want.Value == Bool && x.isTruth() {
		have.Value = Bool
	}
	return have
}

// A StmtKind says what a statement does.
type StmtKind uint8

// The kinds of statement.
const (
	Assign     StmtKind = iota // the results of Exprs[0] go to Slots; with no Slots they are dropped
	Drop                       // Slots are dead
	DropOthers                 // every matrix, list and frame is dead, but for those in Slots
	If                         // Body if Exprs[0], else Else
	While                      // Body while Exprs[0]
	Do                         // the same, with Body first
	For                        // Body with Slots[0] from Exprs[0] to Exprs[1] by Exprs[2], which may be nil
	Return                     // Exprs
)

// A Stmt is a statement. Compound statements have been replaced by their parts.
type Stmt struct {
	syntax.Pos
	Kind       StmtKind
	Slots      []int
	Exprs      []*Expr
	Body, Else []*Stmt

	exposed map[int]bool // for a loop: the slots that it may read before it writes them
}

// A Func is the script's top level, or a function typed for its arguments,
// which are its first slots.
type Func struct {
	Name    string
	Params  []Type
	Results []Type
	Slots   int
	Depth   int // of its deepest nesting, which is a measure of the stack that a call needs
	Body    []*Stmt

	typed bool // whether Results is known yet
}
