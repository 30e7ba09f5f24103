package daemon

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestConfigFileHasEverySettingCommentedAtItsDefault(t *testing.T) {
	const path = "../config.yaml"
	var fromFile Config
	if err := fromFile.readFile(path); err != nil || !reflect.DeepEqual(fromFile, DefaultConfig()) {
		t.Errorf("the file gives %+v, %v; the defaults are %+v", fromFile, err, DefaultConfig())
	}
	text, _ := os.ReadFile(path)
	fromFile.settings().VisitAll(func(setting *pflag.Flag) {
		if name := strings.ReplaceAll(setting.Name, "-", "_"); !regexp.MustCompile(`(?m)^# .+\n` + name + ": ").Match(text) {
			t.Errorf("%s is missing, or has no comment", name)
		}
	})
}

func load(t *testing.T, file string, environment map[string]string, args ...string) (Config, error) {
	path, flags := filepath.Join(t.TempDir(), "tarn.yaml"), Flags()
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := flags.Parse(append([]string{"--config", path}, args...)); err != nil {
		return Config{}, err
	}
	return LoadConfig(flags, func(name string) string { return environment[name] })
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	got, err := load(t, "data_dir: file\nlisten: file:1\nhttp: file:2\nmemory_limit: 1GiB\nembedded_kafka: file:3",
		map[string]string{"TARN_LISTEN": "variable:1", "TARN_HTTP": "variable:2", "TARN_PASSWORD": "secret", "TARN_PPROF": "true"},
		"--http", "flag:2", "--brokers", "a:1, b:2", "--memory-limit", "1.5GB")
	want := DefaultConfig()
	want.DataDir, want.Listen, want.HTTP, want.Password, want.Pprof = "file", "variable:1", "flag:2", "secret", true
	want.Brokers, want.MemoryLimit = Addresses{"a:1", "b:2"}, 1_500_000_000
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, c := range []struct {
		file        string
		environment map[string]string
		args        []string
		want        string
	}{
		{file: "colour: red", want: "colour"},
		{file: "password: secret", want: "password"},
		{file: "memory_limit: lots", want: `"lots" is not a size`},
		{file: "memory_limit: 4096", want: "at least 64MiB"},
		{file: "brokers: [a:1]\nembedded_kafka: b:2", want: "not both"},
		{environment: map[string]string{"TARN_MAX_CONNECTIONS": "many"}, want: "TARN_MAX_CONNECTIONS"},
		{args: []string{"--config", "absent.yaml"}, want: "absent.yaml"},
	} {
		if _, err := load(t, c.file, c.environment, c.args...); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}
