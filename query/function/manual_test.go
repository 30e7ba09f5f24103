package function_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

func TestManualListsExactlyTheBuiltInFunctions(t *testing.T) {
	manual, err := os.ReadFile("../../docs/functions.md")
	if err != nil {
		t.Fatal(err)
	}
	_, list, _ := strings.Cut(string(manual), "\n## By family\n")
	list, _, _ = strings.Cut(list, "\n## ")
	listed := map[string]bool{function.ArrayName: true, function.SubscriptName: true, function.SliceName: true, jsonbSubscript: true}
	for _, match := range regexp.MustCompile("`(.+?)`").FindAllStringSubmatch(list, -1) {
		name := match[1]
		if listed[name] = true; !function.Exists(name) && !aggregate.Exists(name) {
			t.Errorf("docs/functions.md lists %s, which does not exist", name)
		}
	}
	for _, s := range append(function.Signatures(), aggregate.Signatures()...) {
		if !listed[s.Name] {
			listed[s.Name] = true
			t.Errorf("docs/functions.md does not list %s", s.Name)
		}
	}
}
