package pattern

// Go's engine steps a list of threads through the text, and works out each step anew. An automaton remembers the steps: a state
// is such a list, and an edge is one step, on a class of characters. An edge also notes each thread's parent and the groups whose
// bounds it passed, so the bounds of a match are found by walking the edges back. The matches are those of Go's engine, which
// takes over wherever an automaton would grow large.

import (
	"encoding/binary"
	"math/bits"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	// warmUp is the number of searches after which an expression is worth an automaton.
	warmUp = 16
	// These bound an expression's instructions, the words of its automaton, and the edges of one search for groups.
	mostInstructions, mostWords, longestTrail = 512, 1 << 16, 1 << 14
	// A thread's parent is newborn if it starts at this character.
	newborn = -1
)

// expression is a compiled regular expression. It serves one goroutine.
type expression struct {
	*regexp.Regexp
	longest   bool
	searches  int
	automaton *automaton
}

func (e *expression) warm() *automaton {
	if e.searches++; e.searches == warmUp {
		e.automaton = newAutomaton(e.Regexp, e.longest)
	}
	if e.automaton != nil && e.automaton.words > mostWords {
		e.automaton = nil
	}
	return e.automaton
}

// matches reports whether s holds a match.
func (e *expression) matches(s string) bool {
	if a := e.warm(); a != nil {
		if found, ok := a.matches(s); ok {
			return found
		}
	}
	return e.MatchString(s)
}

// find returns the first match in s, which is valid until the next call, or nil.
func (e *expression) find(s string) match {
	if a := e.warm(); a != nil {
		if found, ok := a.find(s); ok {
			return found
		}
	}
	return e.FindStringSubmatchIndex(s)
}

type automaton struct {
	program           *syntax.Prog
	longest, anchored bool

	// firsts has the least character of each class. The class after the last is the end of the text.
	firsts []rune
	ascii  [utf8.RuneSelf]uint8

	states  []state
	numbers map[string]int32
	// steps has a row for each state, with a step for each class. It and edges have the same places.
	steps []step
	edges []*edge
	words int
	trail []footprint
	found match
}

// footprint is an edge that a search took, by its place, and the byte of the text at which it did.
type footprint struct{ place, at int }

// state is the threads that have just read a character, in order of preference.
type state struct {
	threads []thread
	// before stands for that character in assertions.
	before  rune
	matched bool
}

type thread struct {
	instruction uint32
	// cohort is the same in threads that began at one place, and greater in those that began later.
	cohort uint32
}

// step is the place of the next state's row above some flags, or 0 if it has yet to be worked out.
type step int32

const (
	stepMatches  step = 1 << iota // a match ends before the character
	stepEnds                      // no thread goes on
	stepTraces                    // some thread passes a bound or takes another's place
	stepFlagBits = iota
)

type edge struct {
	threads []lineage
	match   lineage
}

type lineage struct {
	parent int
	passed uint64 // a bit for each bound
}

// newAutomaton returns nil for an expression that is too large.
func newAutomaton(re *regexp.Regexp, longest bool) *automaton {
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > mostInstructions || 2*(re.NumSubexp()+1) > 64 {
		return nil
	}
	a := &automaton{
		program: program, longest: longest, anchored: program.StartCond()&syntax.EmptyBeginText != 0, found: make(match, 2*(re.NumSubexp()+1)),
		firsts: classesOf(program), numbers: map[string]int32{},
	}
	for c := range a.ascii {
		a.ascii[c] = uint8(a.search(rune(c)))
	}
	a.row(state{before: -1})
	return a
}

// classesOf cuts the characters wherever an instruction or an assertion tells one from the next.
func classesOf(program *syntax.Prog) []rune {
	firsts := []rune{0, '\n', '\n' + 1}
	if seesWords(program) {
		firsts = append(firsts, '0', '9'+1, 'A', 'Z'+1, '_', '_'+1, 'a', 'z'+1)
	}
	for _, instruction := range program.Inst {
		for i, r := range instruction.Rune {
			firsts = append(firsts, r+rune(i%2))
		}
		if len(instruction.Rune) == 1 {
			r := instruction.Rune[0]
			firsts = append(firsts, r+1)
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				firsts = append(firsts, other, other+1)
			}
		}
	}
	slices.Sort(firsts)
	return slices.Compact(firsts)
}

func seesWords(program *syntax.Prog) bool {
	return slices.ContainsFunc(program.Inst, func(instruction syntax.Inst) bool {
		return instruction.Op == syntax.InstEmptyWidth && syntax.EmptyOp(instruction.Arg)&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0
	})
}

func (a *automaton) search(r rune) int {
	class, found := slices.BinarySearch(a.firsts, r)
	if !found {
		class--
	}
	return class
}

// classAt returns the class and size of what s begins with.
func (a *automaton) classAt(s string) (class, size int) {
	if s == "" {
		return len(a.firsts), 0
	} else if s[0] < utf8.RuneSelf {
		return int(a.ascii[s[0]]), 1
	}
	r, size := utf8.DecodeRuneInString(s)
	return a.search(r), size
}

// skim takes the steps on ASCII that are known and have none of some flags.
func (a *automaton) skim(s string, at, row int, flags step) (_, _ int) {
	for steps := a.steps; at < len(s) && s[at] < utf8.RuneSelf; at++ {
		next := steps[row+int(a.ascii[s[at]])]
		if next == 0 || next&flags != 0 {
			break
		}
		if int(next>>stepFlagBits) == row { // Steps that stay in a state need not wait for each other.
			for at+1 < len(s) && s[at+1] < utf8.RuneSelf && steps[row+int(a.ascii[s[at+1]])] == next {
				at++
			}
		}
		row = int(next >> stepFlagBits)
	}
	return at, row
}

// matches is not ok if the automaton has grown too large.
func (a *automaton) matches(s string) (found, ok bool) {
	for at, row := 0, 0; a.words <= mostWords; {
		at, row = a.skim(s, at, row, stepMatches|stepEnds)
		class, size := a.classAt(s[at:])
		next := a.step(row + class)
		if next&(stepMatches|stepEnds) != 0 {
			return next&stepMatches != 0, true
		}
		at, row = at+size, int(next>>stepFlagBits)
	}
	return false, false
}

// find is not ok if the automaton, or its trail, has grown too large.
func (a *automaton) find(s string) (_ match, ok bool) {
	a.trail = a.trail[:0]
	matched := 0
	for at, row, next := 0, 0, step(0); next&stepEnds == 0; row = int(next >> stepFlagBits) {
		at, row = a.skim(s, at, row, stepMatches|stepEnds|stepTraces)
		class, size := a.classAt(s[at:])
		if next = a.steps[row+class]; next == 0 {
			next = a.step(row + class)
		}
		if a.words > mostWords || len(a.trail) > longestTrail {
			return nil, false
		}
		if a.trail = append(a.trail, footprint{row + class, at}); next&stepMatches != 0 {
			matched = len(a.trail)
		}
		at += size
	}
	if matched == 0 {
		return nil, true
	}
	return a.retrace(a.trail[:matched]), true
}

// retrace follows the thread that matched at the end of a trail back to its start. Of a bound, the last passing counts.
func (a *automaton) retrace(trail []footprint) match {
	found, last := a.found, len(trail)-1
	for i := range found {
		found[i] = -1
	}
	found[1] = trail[last].at
	for l, known := a.edges[trail[last].place].match, uint64(0); ; l = a.edges[trail[last].place].threads[l.parent] {
		for fresh := l.passed &^ known; fresh != 0; fresh &= fresh - 1 {
			found[bits.TrailingZeros64(fresh)] = trail[last].at
		}
		if known |= l.passed; l.parent == newborn {
			found[0] = trail[last].at
			return found
		}
		last--
	}
}

// row returns the place of a state's steps.
func (a *automaton) row(s state) int32 {
	key := binary.AppendVarint(nil, int64(s.before))
	for _, t := range s.threads {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(t.instruction)), uint64(t.cohort))
	}
	if s.matched {
		key = append(key, 0xff)
	}
	row, known := a.numbers[string(key)]
	if classes := len(a.firsts) + 1; !known {
		row, a.states = int32(len(a.steps)), append(a.states, s)
		a.numbers[string(key)] = row
		a.steps, a.edges = append(a.steps, make([]step, classes)...), append(a.edges, make([]*edge, classes)...)
		a.words += 2*classes + 2*len(s.threads)
	}
	return row
}

// step returns the step at a place, working it out if need be.
func (a *automaton) step(place int) step {
	if a.steps[place] != 0 {
		return a.steps[place]
	}
	from, class := a.states[place/(len(a.firsts)+1)], place%(len(a.firsts)+1)
	w := walk{automaton: a, char: -1, seen: make([]bool, len(a.program.Inst)), to: state{matched: from.matched, before: ' '}}
	if class < len(a.firsts) {
		w.char = a.firsts[class]
	}
	if w.context = syntax.EmptyOpContext(from.before, w.char); syntax.IsWordChar(w.char) && seesWords(a.program) {
		w.to.before = 'a'
	} else if w.char == '\n' {
		w.to.before = '\n'
	}
	for parent, t := range from.threads {
		if w.matches && t.cohort > w.cohort {
			break
		}
		w.cohort = t.cohort
		w.follow(t.instruction, lineage{parent: parent})
	}
	if w.cohort++; !w.to.matched {
		w.follow(uint32(a.program.Start), lineage{parent: newborn})
	}
	next := step(a.row(w.to)) << stepFlagBits
	if w.matches {
		next |= stepMatches
	}
	if w.char < 0 || len(w.to.threads) == 0 && (w.to.matched || a.anchored) {
		next |= stepEnds
	}
	for i, l := range w.edge.threads {
		if l != (lineage{parent: i}) {
			next |= stepTraces
		}
	}
	a.steps[place], a.edges[place] = next, &edge{w.edge.threads, w.edge.match}
	a.words += 5 + 2*len(w.edge.threads)
	return next
}

// walk works out one step.
type walk struct {
	*automaton
	char    rune // or -1 at the end
	context syntax.EmptyOp
	seen    []bool
	// cohort is that of the thread being followed, and kept that of the last one to go on.
	cohort, kept uint32

	to      state
	edge    edge
	matches bool
}

// follow takes a thread along every way that reads nothing, in order of preference, and then over the character.
func (w *walk) follow(at uint32, l lineage) {
	if w.seen[at] || w.matches && !w.longest {
		return
	}
	w.seen[at] = true
	switch instruction := &w.program.Inst[at]; instruction.Op {
	case syntax.InstFail:
	case syntax.InstAlt, syntax.InstAltMatch:
		w.follow(instruction.Out, l)
		w.follow(instruction.Arg, l)
	case syntax.InstEmptyWidth:
		if syntax.EmptyOp(instruction.Arg)&^w.context == 0 {
			w.follow(instruction.Out, l)
		}
	case syntax.InstNop:
		w.follow(instruction.Out, l)
	case syntax.InstCapture:
		w.follow(instruction.Out, lineage{l.parent, l.passed | 1<<instruction.Arg})
	case syntax.InstMatch:
		w.matches, w.to.matched, w.edge.match = true, true, l
	default:
		if w.char >= 0 && instruction.MatchRune(w.char) {
			w.keep(instruction.Out, l)
		}
	}
}

// keep numbers the cohorts that go on from 0, so that alike states are equal.
func (w *walk) keep(instruction uint32, l lineage) {
	t := thread{instruction: instruction}
	if n := len(w.to.threads); n > 0 {
		if t.cohort = w.to.threads[n-1].cohort; w.cohort != w.kept {
			t.cohort++
		}
	}
	w.kept, w.to.threads, w.edge.threads = w.cohort, append(w.to.threads, t), append(w.edge.threads, l)
}
