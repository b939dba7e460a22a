// Reads a word per line and prints the nearest word in the dictionary.
// Style: an fgets line filter, with string functions and variable-length arrays.
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DICT_SIZE = 400, MAX_WORD = 16 };

static char dictionary[DICT_SIZE][MAX_WORD];

static int min3(int a, int b, int c) {
    int m = a < b ? a : b;
    return m < c ? m : c;
}

static int edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a), cols = strlen(b);
    int d[rows + 1][cols + 1];

    for (size_t i = 0; i <= rows; i++) d[i][0] = (int)i;
    for (size_t j = 0; j <= cols; j++) d[0][j] = (int)j;
    for (size_t i = 1; i <= rows; i++)
        for (size_t j = 1; j <= cols; j++)
            d[i][j] = min3(d[i - 1][j] + 1, d[i][j - 1] + 1,
                           d[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
    return d[rows][cols];
}

static const char *suggest(const char *word, int *distance) {
    const char *best = NULL;
    for (int i = 0; i < DICT_SIZE; i++) {
        int d = edit_distance(word, dictionary[i]);
        if (!best || d < *distance) {
            best = dictionary[i];
            *distance = d;
        }
    }
    return best;
}

static void check_file(FILE *in) {
    char line[128];
    int line_number = 0, typos = 0;

    while (fgets(line, sizeof line, in)) {
        line_number++;
        line[strcspn(line, "\r\n")] = '\0';
        if (line[0] == '\0' || line[0] == '#') continue;
        for (char *p = line; *p; p++) *p = (char)tolower((unsigned char)*p);

        int distance = 0;
        const char *word = suggest(line, &distance);
        if (distance > 0) {
            printf("%d: %s -> %s (%d)\n", line_number, line, word, distance);
            typos++;
        }
    }
    printf("%d typos in %d lines\n", typos, line_number);
}

int main(int argc, char **argv) {
    int lines = 60 * (argc > 1 ? atoi(argv[1]) : 100);
    FILE *text = tmpfile();
    if (!text) {
        perror("tmpfile");
        return 1;
    }

    srand(7);
    for (int i = 0; i < DICT_SIZE; i++) {
        int length = 4 + rand() % 10;
        for (int k = 0; k < length; k++)
            dictionary[i][k] = k % 2 ? "aeiou"[rand() % 5] : "bcdfghklmnprst"[rand() % 14];
    }
    for (int i = 0; i < lines; i++) {
        char word[MAX_WORD];
        strcpy(word, dictionary[rand() % DICT_SIZE]);
        for (int slips = rand() % 3; slips > 0; slips--) {
            size_t at = (size_t)rand() % strlen(word);
            word[at] = (char)('A' + rand() % 26);
        }
        fprintf(text, "%s%s\n", i % 50 ? "" : "# ", word);
    }
    rewind(text);

    check_file(text);
    fclose(text);
    return 0;
}
