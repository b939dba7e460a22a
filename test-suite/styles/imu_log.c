// Drone flight-log tool: parses CSV IMU lines, tracks attitude and follows frame vibration with a sliding DFT.
// Parallelism: reading and parsing lines can be pipelined with the stateful attitude and vibration filters.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LOG_LINES 3000
#define WINDOW 256
#define BINS 128

struct sample { long usec; double v[6]; };  // gyro xyz, accel xyz

static double roll, pitch, yaw;
static double re[3][BINS], im[3][BINS], past[3][WINDOW], tw_re[BINS], tw_im[BINS];
static long seen;

static void write_log(FILE *f) {
    fputs("# usec,gx,gy,gz,ax,ay,az\n", f);
    for (int i = 0; i < LOG_LINES; i++) {
        double t = i * 1e-3, buzz = sin(t * 900 + t * t * 40);
        if (i % 701 == 700) fputs("IMU,overrun\n", f);
        fprintf(f, "IMU,%d,%.6f,%.6f,%.6f,%.5f,%.5f,%.5f\n", i * 1000, 0.4 * sin(t * 2.1), 0.3 * cos(t * 4.2),
                0.05 + 0.01 * buzz, 0.8 * buzz, sin(t * 2.1) - 0.3 * buzz, 9.81 + 1.5 * buzz);
    }
}

static int parse_line(const char *line, struct sample *s) {
    int used = 0;
    if (sscanf(line, "IMU,%ld%n", &s->usec, &used) != 1) return 0;
    line += used;
    for (int i = 0; i < 6; i++) {
        char *end;
        if (*line != ',') return 0;
        s->v[i] = strtod(line + 1, &end);
        if (end == line + 1) return 0;
        line = end;
    }
    return *line == '\n' || *line == '\0';
}

static void update_attitude(const struct sample *s) {
    const double *g = s->v, *a = s->v + 3, dt = 1e-3;
    double turn = g[1] * sin(roll) + g[2] * cos(roll);
    pitch += dt * (g[1] * cos(roll) - g[2] * sin(roll));
    roll += dt * (g[0] + turn * tan(pitch));
    yaw = remainder(yaw + dt * turn / cos(pitch), 6.283185307179586);
    roll += 0.01 * (atan2(a[1], a[2]) - roll);
    pitch += 0.01 * (atan2(-a[0], hypot(a[1], a[2])) - pitch);
}

// Returns the strongest bin above the band where the pilot's own inputs live.
static int update_vibration(const struct sample *s) {
    double best = 0;
    int peak = 0;
    for (int ax = 0; ax < 3; ax++) {
        double delta = s->v[3 + ax] - past[ax][seen % WINDOW];
        past[ax][seen % WINDOW] = s->v[3 + ax];
        for (int k = 4; k < BINS; k++) {
            double r = re[ax][k] + delta, i = im[ax][k];
            re[ax][k] = r * tw_re[k] - i * tw_im[k];
            im[ax][k] = r * tw_im[k] + i * tw_re[k];
            if (r * r + i * i > best) { best = r * r + i * i; peak = k; }
        }
    }
    return peak;
}

int main(int argc, char **argv) {
    int passes = (argc > 1 ? atoi(argv[1]) : 100) * 3 / 4;
    long rejected = 0, peak_sum = 0;
    char line[256];
    FILE *f = tmpfile();
    if (!f) { perror("tmpfile"); return 1; }
    write_log(f);
    for (int k = 0; k < BINS; k++) {
        tw_re[k] = cos(6.283185307179586 * k / WINDOW);
        tw_im[k] = sin(6.283185307179586 * k / WINDOW);
    }
    for (int pass = 0; pass < passes; pass++) {
        rewind(f);
        while (fgets(line, sizeof line, f)) {
            struct sample s;
            if (line[0] == '#') continue;
            if (!parse_line(line, &s)) { rejected++; continue; }
            update_attitude(&s);
            int peak = update_vibration(&s);
            peak_sum += peak;
            if (++seen % 2500 == 0)
                printf("%8ld rpy %+.5f %+.5f %+.5f vib %.1f Hz\n", s.usec, roll, pitch, yaw, peak * 1000.0 / WINDOW);
        }
    }
    printf("%ld samples, %ld rejected, peak sum %ld\n", seen, rejected, peak_sum);
    fclose(f);
    return 0;
}
