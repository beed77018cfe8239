/** A table of text, whose first row and first column are headings. */
export function Grid({ cells: [head, ...rows], label }: { cells: string[][]; label: string }) {
  return (
    <table class="grid" aria-label={label}>
      <thead>
        <tr>
          {head.map((own, i) => (
            <th key={i}>{own}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(([name, ...cells], place) => (
          <tr key={place}>
            <th>{name}</th>
            {cells.map((own, i) => (
              <td key={i}>{own}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
