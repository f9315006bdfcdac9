package syntax

import (
	"fmt"
	"slices"
)

// Limits, far above real use, that keep every stage within its stack.
const (
	MaxSize  = 16 << 20 // bytes in a script
	MaxDepth = 10_000   // of nesting, where each operator of a chain counts
)

type parser struct {
	scanner
	token   token // the next one, which is not yet consumed
	depth   int   // of the nesting at the token
	deepest int   // the greatest depth since the start of the last function
}

func newParser(source *Source) *parser {
	p := &parser{scanner: scanner{Pos{Source: source}}}
	p.advance()
	return p
}

// Parse returns the statements of a script.
func Parse(source *Source) (script []Stmt, err error) {
	if len(source.Text) > MaxSize {
		return nil, &Error{Stage: Parsing, Err: fmt.Errorf("%s: a script may have at most %d MiB", source.Name, MaxSize>>20)}
	}
	err = Catch(func() {
		for p := newParser(source); p.token.kind != endToken; {
			script = append(script, p.statement())
		}
	})
	return script, err
}

// ParseArgument returns the value of a script argument: a literal, perhaps negated.
func ParseArgument(text string) (value Expr, ok bool) {
	err := Catch(func() {
		p := newParser(&Source{Name: "argument", Text: text})
		negated := p.accept("-")
		t := p.advance()
		value = &t.literal
		ok = t.kind == literalToken && p.token.kind == endToken
		if negated {
			value = &Operation{t.Pos, "u-", []Expr{value}}
			ok = ok && t.literal.Type != "str"
		}
	})
	return value, ok && err == nil
}

func (p *parser) advance() token {
	t := p.token
	p.token = p.next()
	return t
}

func (p *parser) at(texts ...string) bool {
	return p.token.kind == fixedToken && slices.Contains(texts, p.token.text)
}

func (p *parser) accept(text string) bool {
	ok := p.at(text)
	if ok {
		p.advance()
	}
	return ok
}

func (p *parser) unexpected(want string) {
	panic(&Error{Pos: p.token.Pos, Stage: Parsing, Err: fmt.Errorf("expected %s, found %v", want, p.token), Incomplete: p.token.kind == endToken})
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(`"` + text + `"`)
	}
}

func (p *parser) name() string {
	if p.token.kind != nameToken {
		p.unexpected("a name")
	}
	return p.advance().text
}

func (p *parser) text() string {
	if p.token.literal.Type != "str" {
		p.unexpected("a string")
	}
	return p.advance().literal.Text
}

// descend goes a level deeper. The caller restores p.depth.
func (p *parser) descend() {
	p.depth++
	if p.depth > MaxDepth {
		Fail(Parsing, p.token.Pos, "the script is nested more than %d deep", MaxDepth)
	}
	p.deepest = max(p.deepest, p.depth)
}

func (p *parser) restore(depth int) { p.depth = depth }

// list = item {"," item}
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// enclosed = "(" [item {"," item} [","]] ")"
func (p *parser) enclosed(item func()) {
	p.expect("(")
	for !p.accept(")") {
		item()
		if !p.at(")") && !p.accept(",") {
			p.unexpected(`"," or ")"`)
		}
	}
}

// statement = compound | if | while | do | for | def | import | return | assignment
func (p *parser) statement() Stmt {
	defer p.restore(p.depth)
	p.descend()
	pos := p.token.Pos
	if p.at("def", "import") && p.depth > 1 {
		Fail(Parsing, pos, "%s is allowed only at the top level", p.token.text)
	}
	switch {
	case p.at("{"):
		return p.compound()
	case p.accept("if"):
		s := &If{Pos: pos, Cond: p.condition(), Then: p.statement()}
		if p.accept("else") {
			s.Else = p.statement()
		}
		return s
	case p.accept("while"):
		return &While{Pos: pos, Cond: p.condition(), Body: p.statement()}
	case p.accept("do"):
		s := &While{Pos: pos, Body: p.statement(), BodyFirst: true}
		p.expect("while")
		s.Cond = p.condition()
		p.accept(";")
		return s
	case p.accept("for"):
		return p.forLoop(pos)
	case p.accept("def"):
		return p.def(pos)
	}
	s := p.simple(pos)
	p.expect(";")
	return s
}

// import = "import" string ["as" string]
// return = "return" [expr {"," expr}]
// assignment = [target {"," target} "="] expr
func (p *parser) simple(pos Pos) Stmt {
	if p.accept("import") {
		s := &Import{Pos: pos, Path: p.text()}
		if p.accept("as") {
			s.Alias = p.text()
		}
		return s
	}
	if p.accept("return") {
		s := &Return{Pos: pos}
		if !p.at(";") {
			s.Values = list(p, p.expr)
		}
		return s
	}
	targets := list(p, p.expr)
	if len(targets) == 1 && !p.at("=") {
		return &Assign{Pos: pos, Value: targets[0]}
	}
	for _, target := range targets {
		if index, ok := target.(*Index); ok && !index.Filter {
			target = index.X
		}
		if _, ok := target.(*Name); !ok {
			Fail(Parsing, target.Position(), "only a variable, or a range of one, can be assigned to")
		}
	}
	p.expect("=")
	return &Assign{pos, targets, p.expr()}
}

// compound = "{" {statement} "}" [";"]
func (p *parser) compound() *Compound {
	b := &Compound{Pos: p.token.Pos}
	p.expect("{")
	for !p.accept("}") {
		b.Body = append(b.Body, p.statement())
	}
	p.accept(";")
	return b
}

// condition = "(" expr ")"
func (p *parser) condition() Expr {
	p.expect("(")
	x := p.expr()
	p.expect(")")
	return x
}

// for = "for" "(" name "in" expr ":" expr [":" expr] ")" statement
func (p *parser) forLoop(pos Pos) Stmt {
	p.expect("(")
	s := &For{Pos: pos, Name: p.name()}
	p.expect("in")
	s.From = p.expr()
	p.expect(":")
	s.To = p.expr()
	if p.accept(":") {
		s.Step = p.expr()
	}
	p.expect(")")
	s.Body = p.statement()
	return s
}

// def = "def" name "(" {name [":" type]} ")" ["->" type {"," type}] compound
func (p *parser) def(pos Pos) Stmt {
	s := &Def{Pos: pos, Name: p.name()}
	p.enclosed(func() {
		at := p.token.Pos
		param := Param{Name: p.name()}
		if slices.ContainsFunc(s.Params, func(other Param) bool { return other.Name == param.Name }) {
			Fail(Parsing, at, "%s has two parameters named %s", s.Name, param.Name)
		}
		if p.accept(":") {
			param.Type = p.declaredType()
		}
		s.Params = append(s.Params, param)
	})
	if p.accept("->") {
		s.Results = list(p, p.declaredType)
	}
	p.deepest = 0
	s.Body = p.compound()
	s.Depth = p.deepest
	return s
}

// declaredType reads the type of a parameter or a result, where a value type alone means a scalar.
func (p *parser) declaredType() TypeName {
	pos := p.token.Pos
	t := p.typeName()
	if t.Kind == "" {
		t.Kind = "scalar"
	}
	if t.Kind == "frame" && t.Value != "" {
		Fail(Parsing, pos, "a frame is declared without a value type, since each column has its own")
	}
	return t
}

// type = valueType | ("matrix" | "scalar" | "frame") ["<" valueType ">"]
func (p *parser) typeName() (t TypeName) {
	if p.at("matrix", "scalar", "frame") {
		t.Kind = p.advance().text
		if !p.accept("<") {
			return t
		}
	}
	if p.token.kind != fixedToken || !isValueType(p.token.text) {
		p.unexpected("a type")
	}
	t.Value = p.advance().text
	if t.Kind != "" {
		p.expect(">")
	}
	return t
}
